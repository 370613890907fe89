"""The options that name a Temporal server, and the connection that they give."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .._core._errors import ConfigError
from ._shared import Command, options

if TYPE_CHECKING:
    from ..temporal import Cluster

_PEM = click.Path(exists=True, dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class Settings:
    """What the Temporal options said. `model` is the command's own `--model`."""

    address: str
    namespace: str | None = None
    task_queue: str | None = None
    tls: bool | None = None
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    detach: bool | None = None
    id: str | None = None
    model: str | None = None

    def arguments(self) -> list[str]:
        """The options that reach the same server again, for a command that is suggested."""
        words = ["--temporal", self.address]
        for name in ("namespace", "task_queue", "tls_ca", "tls_cert", "tls_key"):
            if value := getattr(self, name):
                words += [f"--{name.replace('_', '-')}", str(value)]
        return words + {True: ["--tls"], False: ["--no-tls"], None: []}[self.tls]

    async def connect(self) -> Cluster:
        """The cluster that they name."""
        try:
            from ..temporal import Cluster
        except ImportError as error:
            raise ConfigError(str(error)) from error
        from temporalio.client import TLSConfig

        tls: bool | TLSConfig | None = self.tls
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ConfigError("--tls-cert and --tls-key go together. Give both.")
        if self.tls_ca or self.tls_cert:
            if tls is False:
                raise ConfigError("--no-tls leaves no use for certificates. Give one or the other.")
            ca, cert, key = (
                path.read_bytes() if path else None
                for path in (self.tls_ca, self.tls_cert, self.tls_key)
            )
            tls = TLSConfig(server_root_ca_cert=ca, client_cert=cert, client_private_key=key)
        return await Cluster.connect(
            self.address,
            namespace=self.namespace or "default",
            task_queue=self.task_queue or "groupchat",
            tls=tls,
            api_key=os.environ.get("TEMPORAL_API_KEY") or None,
        )


def required(temporal: Settings | None) -> Settings:
    """The settings, for a command that cannot do without a server."""
    if temporal is None:
        raise click.UsageError("Give the server's address with --temporal HOST:PORT.")
    return temporal


def temporal_options(command: Command) -> Command:
    """Add `--temporal HOST:PORT` and the connection options.

    The command gets them as one argument, `temporal: Settings | None`, which is `None` without
    `--temporal`. Its own `model` argument, if it has one, is noted there too.
    """

    @functools.wraps(command)
    def gathered(**kwargs: Any) -> Any:
        names = [field.name for field in fields(Settings) if field.name != "model"]
        given = {name: kwargs.pop(f"temporal_{name}", None) for name in names}
        if given["address"] is not None:
            return command(temporal=Settings(**given, model=kwargs.get("model")), **kwargs)
        for name, value in given.items():
            if value is not None:
                raise click.UsageError(f"--{name.replace('_', '-')} needs --temporal HOST:PORT.")
        return command(temporal=None, **kwargs)

    return options(
        click.option(
            "--temporal",
            "temporal_address",
            metavar="HOST:PORT",
            help="Use the Temporal server there. Its API key is read from TEMPORAL_API_KEY.",
        ),
        _option("--namespace", "The Temporal namespace.  [default: default]", metavar="NAME"),
        _option("--task-queue", "The workers' task queue.  [default: groupchat]", metavar="NAME"),
        _option("--tls/--no-tls", "Use TLS.  [default: with an API key or a certificate]"),
        _option("--tls-ca", "The certificate of the server's CA, as PEM.", type=_PEM),
        _option("--tls-cert", "A client certificate, as PEM.", type=_PEM),
        _option("--tls-key", "That certificate's private key, as PEM.", type=_PEM),
    )(gathered)


def temporal_chat_options(command: Command) -> Command:
    """`temporal_options` with `--detach` and `--id`, for `run` and `resume`."""
    detach = _option("--detach", "On Temporal: print the chat's id, and do not wait.", is_flag=True)
    named = _option("--id", "On Temporal: the chat's id. One id starts one chat.", metavar="ID")
    return temporal_options(detach(named(command)))


def _option(flag: str, help: str, **more: Any) -> Callable[[Command], Command]:
    name = flag.partition("/")[0].removeprefix("--").replace("-", "_")
    return click.option(flag, f"temporal_{name}", default=None, help=help, **more)
