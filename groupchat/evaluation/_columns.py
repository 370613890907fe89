"""What the name of a task set's column means."""

import re
import unicodedata
from difflib import get_close_matches
from functools import lru_cache

CHECKS = ("max_words", "contains", "sections")
# By the field of `Task` that they fill.
_NAMES = {
    "text": "task tasks prompt prompts question questions input text instruction instructions "
    "query 任务 任務 提示词 问题 問題 指令 输入",
    "id": "id task_id 编号",
    "draft": "draft 草稿",
    "reference": "reference 参考答案",
    "files": "files file",
    "contains": "contains must_contain should_contain must_include should_include must_mention "
    "required_phrases 必须包含",
    "sections": "sections section required_sections headings required_headings",
    "max_words": "max_words maxwords maximum_words word_limit max_word_count 字数上限 字数限制",
}
_FIELDS = {name: field for field, names in _NAMES.items() for name in names.split()}
_MEANT_FOR_THE_RUN = re.compile(
    r"(?:^|_)(?:must|should|required?|requirements?|contain|includes?|excludes?|forbidden|avoid"
    r"|banned|keywords?|phrases?|limit|max|maximum|min|minimum|length|words?|expected|answers?"
    r"|checks?|asserts?|criteria|rubric|regex|constraints?|contains|sections?|headings?"
    r"|context|document|passage|article|choices|options|system|messages|attachments?|images?"
    r"|content|body|text|sentence|details|prompt|input|instructions?|question|draft|reference)(?:_|$)"
    r"|必须|不得|包含|字数|要求|关键词|章节|答案|原文|上下文"
)
_LABELS = re.compile(
    r"(?:name|title|category|type|kind|topic|domain|tag|label|note|comment|remark|source|author|owner"
    r"|date|status|priority|difficulty|level|language|split|meta|metadata|index|no|number)s?"
    r"|unnamed_\d+|\w+_id|备注|类别|序号|"
)


@lru_cache(1000)  # Every row has the same names.
def column(name: object) -> str:
    """A column's name, whatever its letter case, spacing and punctuation."""
    plain = unicodedata.normalize("NFKC", str(name))
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", plain))).lower()


def field_of(name: object) -> str | None:
    """The field of `Task` that a column fills."""
    return _FIELDS.get(column(name))


def is_note(name: object) -> bool:
    """Whether a column says that it is only for the people who keep the file."""
    return column(name).startswith("x_") or bool(_LABELS.fullmatch(column(name)))


@lru_cache(1000)
def misspelt_check(name: object) -> str | None:
    """The check whose name a column nearly has."""
    near = [] if is_note(name) else get_close_matches(column(name), CHECKS, 1, 0.87)
    return near[0] if near else None


def seems_meant_for_the_run(name: object) -> bool:
    """Whether a column that we do not know is named like a check, or like a part of the task."""
    return not is_note(name) and bool(_MEANT_FOR_THE_RUN.search(column(name)))
