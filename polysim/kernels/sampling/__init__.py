"""Draws training samples: context windows, negative samples, Huffman paths and co-occurrences.

Each sampler has a Numba form for the CPU and a torch form for a GPU. The torch forms are all in `device.py`, so
that doc2vec's inference can use the others without importing torch.

    CPU                                     torch, in device.py
    windows.draw_contexts                   DeviceWindows.draw
    windows.spell_out                       Groups.expand
    targets.draw_outputs                    DeviceTargets.draw
    cooccurrences.draw_cooccurrences        DeviceCooccurrences.draw
"""
