import polysim


class TestPrefixes(polysim.TokenizerContract):
    tokenizer = "prefixes:length=4"
    keeps_letters = False  # it cuts words short on purpose
