"""The words that people name columns with, in English, Japanese and Korean."""

import re

from polysim._utils.unicode import normalize

TEXT_NAMES = ("text", "sentence", "content", "body", "本文", "文", "テキスト", "문장", "본문", "텍스트")
SCORE_NAMES = ("score", "similarity", "label", "gold", "スコア", "점수")

_LANGUAGES = "en ja jp ko kr eng jpn kor english japanese korean 英語 日本語 韓国語 英文 和文 영어 일본어 한국어"
_ENGLISH = """
    text sentence sent word question source target src tgt translation left right anchor positive negative premise
    hypothesis query answer title body content id label score similarity gold rating name description comment message
    subject summary review category lang language url link date price author status product feedback customer user
    client company vendor supplier maker manufacturer brand shop store item sku code number no key type kind class
    topic tag genre note remark memo detail address city country region phone tel email time timestamp year created
    updated amount quantity qty cost ticket issue priority owner department order inquiry request response reply
    reason abstract headline passage paragraph document doc context prompt tweet post utterance intent sentiment term
    definition keyword original value first last full pos neg hard duplicate is match paraphrase entailment
    contradiction synonym antonym opposite respondent speaker complaint
"""
_JAPANESE = """
    タイムスタンプ 文 文章 本文 原文 訳文 単語 スコア テキスト 内容 質問 回答 件名 商品 製品 番号 カテゴリ
    カテゴリー 名 氏名 名前 お名前 名称 会社 企業 店舗 顧客 取引先 担当 担当者 部署 住所 所在地 電話 郵便 メール
    アドレス 日付 日時 登録日 受付 問い合わせ お問い合わせ 問合せ お問合せ 感想 意見 ご意見 評価 レビュー コメント
    タイトル 説明 概要 詳細 備考 分類 種別 区分 状態 ステータス 価格 単価 金額 数量 コード ラベル フリガナ
    投稿者 口コミ 同義語 類義語 反意語 対義語 反対語
"""
_KOREAN = """
    타임스탬프 문장 원문 번역 단어 점수 텍스트 본문 내용 질문 답변 제목 상품 제품 번호 카테고리 명 이름 성명
    회사 업체 상호 고객 거래처 담당자 작성자 부서 주소 전화 연락처 이메일 날짜 일자 일시 등록일 작성일 접수 문의 의견
    후기 리뷰 평점 댓글 설명 요약 상세 비고 분류 구분 유형 상태 가격 단가 금액 수량 코드 라벨 순번 닉네임
    동의어 유의어 반의어 반대말
"""
_EVERYDAY_WORDS = frozenset(f"a {_ENGLISH} {_JAPANESE} {_KOREAN}".split()) - {"id", *TEXT_NAMES}
_WORDS = [f"{word}s?" for word in _ENGLISH.split()] + f"{_LANGUAGES} {_JAPANESE} {_KOREAN}".split()
# Up to three of those words, as in customer_name, sentence1, 商品名 or 문의내용; or a letter, as files of pairs use.
_USUAL_NAME = re.compile(rf"(?:(?:(?:{'|'.join(_WORDS)})[ _-]?){{1,3}}(?:\d|(?<=[ _-])[ab])?|[abstw]\d?)\.?")


def fold_name(name: str) -> str:
    """Return a column's name without differences of case and width."""
    return normalize(name).strip().casefold()


def is_usual_name(cell: str) -> bool:
    """Whether a cell is made only of words that people name columns with."""
    return bool(_USUAL_NAME.fullmatch(fold_name(cell)))


def is_everyday_word(cell: str) -> bool:
    """Whether a cell is a usual name that a dictionary would also list, as "order" is and "order_no" is not."""
    return fold_name(cell) in _EVERYDAY_WORDS
