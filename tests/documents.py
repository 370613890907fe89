"""Documents of a realistic size and shape, made from a seed."""

import random

TOPICS = ["Scope", "Definitions", "Retention", "Backups", "Deletion", "Audits"]
SUBJECTS = ["The records team", "Each department", "A data owner", "The vendor", "Legal counsel"]
VERBS = ["archives", "encrypts", "inspects", "labels", "purges", "restores", "exports", "signs"]
THINGS = ["invoices", "payroll files", "support tickets", "access logs", "contracts", "emails"]
TIMES = ["within {} days", "every {} weeks", "after {} months", "under schedule {}", "at site {}"]
TABLE = """\
| Record | Kept for |
|---|---|
| Invoices | 7 years |
| Access logs | 90 days |
| Job applications | 6 months |"""
ZH_TOPICS = ["一、适用范围", "二、保留期限", "三、备份", "四、删除", "五、审计"]
ZH_PARTS = [
    ["档案部门", "各业务单位", "数据负责人", "外部供应商", "法务人员"],
    ["应在{}日内", "每隔{}周", "于第{}个月", "按第{}条规定"],
    ["归档", "加密", "检查", "标注", "清除", "恢复"],
    ["发票。", "工资文件。", "客服工单。", "访问日志。", "合同。"],
]

FUNCTION = """\
def mean(values):
    # Add them up.
    total = sum(values)
    return total / len(values)"""
FIXED_FUNCTION = """\
def mean(values):
    if not values:
        raise ValueError("thanks, but there is nothing to average")
    return sum(values) / len(values)"""


def sentence(rng, number):
    words = (rng.choice(SUBJECTS), rng.choice(VERBS), rng.choice(THINGS), rng.choice(TIMES))
    return " ".join(words).format(number) + "."


def policy(words=1400, seed=0):
    """A title, six numbered sections and a table. No sentence occurs twice."""
    rng, numbers = random.Random(seed), iter(range(100, 10**6))
    parts = ["# Data retention policy"]
    for at, topic in enumerate(TOPICS, 1):
        sentences = [sentence(rng, next(numbers)) for _ in range(max(1, round(words / 6 / 7.9)))]
        parts.append(f"## {at}. {topic}")
        parts += [" ".join(sentences[n : n + 5]) for n in range(0, len(sentences), 5)]
        parts += [TABLE] * (topic == "Retention")
    return "\n\n".join(parts)


def chinese_policy(seed=0):
    rng, numbers = random.Random(seed), iter(range(100, 10**6))
    parts = ["# 数据保留政策"]
    for topic in ZH_TOPICS:
        said = ("".join(map(rng.choice, ZH_PARTS)).format(next(numbers)) for _ in range(16))
        parts += [f"## {topic}", "".join(said)]
    return "\n\n".join([*parts, "日志保留90天。"])


def section(document, number):
    return "## " + document.split("\n\n## ")[number]


def tagged(document, note=""):
    return f"{note}\n<draft>\n{document}\n</draft>".strip()


POLICY = policy()
REVISED = POLICY.replace("| 90 days", "| 30 days")
ZH_POLICY = chinese_policy()
ZH_REVISED = ZH_POLICY.replace("90天", "30天")
