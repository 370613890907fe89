"""The conformance suite: runs the checks on a model, and reports."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from .._core._checks import did_you_mean
from .._core._errors import ConfigError, describe
from .._core._model import Model, ModelError
from .._core._model_info import ModelInfo, check_setup, prepare, require_model
from .._core._secrets import hide
from .._core._usage import Usage
from ..models._resolve import as_model
from ._model_checks import ON_A_SCRIPTED_SERVER, ON_ANY_SERVER, Check
from ._server_script import ServerScript
from ._trial import Failed, Trial, Unclear


@dataclass(frozen=True)
class Finding:
    """How one check went. It is `unclear` if the model's answer proves nothing either way."""

    check: str
    outcome: Literal["ok", "failed", "unclear", "skipped"]
    detail: str


@dataclass(frozen=True)
class ModelReport:
    """What `check_model` found. Printed, it is a line for each check.

    Attributes:
        usage: What the calls were reported to use. It has no `cost` if some did not say.
    """

    model: str
    findings: tuple[Finding, ...]
    usage: Usage

    @property
    def failed(self) -> list[str]:
        """The names of the checks that failed."""
        return [finding.check for finding in self.findings if finding.outcome == "failed"]

    def __str__(self) -> str:
        width = max((len(finding.check) for finding in self.findings), default=0)
        lines = (
            f"  {one.check:{width}}  {one.outcome.replace('failed', 'FAILED'):7}  {one.detail}"
            for one in self.findings
        )
        return "\n".join([self.model, *map(str.rstrip, lines)])


async def check_model(
    model: Model | str,
    script: ServerScript | None = None,
    *,
    skip: Collection[str] = (),
    timeout: float = 60,
) -> ModelReport:
    """Find out whether `model` does what a chat relies on.

        report = await check_model(MyModel(fake_server.url), script)
        assert not report.failed, report

    Args:
        script: What the model's fake server answers from. With it, failures are checked too.
            Without it, six small calls go to the model's own server, which may bill them.
        skip: The names of checks to leave out, such as `files` for a model that takes none.
        timeout: The seconds that one call may take.

    Raises:
        ConfigError: The model lacks a key or an extra, or `skip` names no check.
    """
    tested = as_model(model)
    require_model("check_model's model", tested)
    known = ON_ANY_SERVER | ON_A_SCRIPTED_SERVER
    skip = [skip] if isinstance(skip, str) else skip
    for name in skip:
        if name not in known:
            raise ConfigError(f"There is no check {name!r} to skip. {did_you_mean(name, known)}")
    check_setup(tested)
    await prepare(tested)
    trial, findings, answers = Trial(tested, script, timeout), [], True
    for name, check in (known if script else ON_ANY_SERVER).items():
        if name in skip or not answers:
            findings.append(Finding(name, "skipped", ""))
            continue
        findings.append(await _run(name, check, trial))
        answers = name != "key" or bool(trial.replies)  # Or each check would fail in the same way.
    info = ModelInfo.of(tested)
    return ModelReport(info.name, tuple(findings), _total(trial.reported, info))


async def _run(name: str, check: Check, trial: Trial) -> Finding:
    try:
        return Finding(name, "ok", await check(trial))
    except Unclear as error:
        return Finding(name, "unclear", str(error))
    except Exception as error:
        why = str(error) if isinstance(error, Failed | ModelError) else describe(error)
        if trial.script and trial.script.key:
            why = why.replace(trial.script.key, "[key]")
        return Finding(name, "failed", " ".join(hide(why).split()))


def _total(reported: list[Usage | None], info: ModelInfo) -> Usage:
    known = [usage for usage in reported if usage]
    cost = None
    if info.price and len(known) == len(reported):
        cost = sum(info.price(usage) if usage.cost is None else usage.cost for usage in known)
    return Usage(
        sum(usage.input_tokens for usage in known),
        sum(usage.output_tokens for usage in known),
        cost=cost,
    )
