from teams import speakers, team, who

from groupchat import Transcript


def players(names="ABC", says=None, asked=(), **options):
    """A discussion. Each agent plays its `says` and repeats the last; a selector gets `asked`."""
    asked, says = iter(asked), {name: [*lines] for name, lines in (says or {}).items()}

    def reply(request):
        if who(request) is None:
            return next(asked)
        lines = says.get(who(request), ["Fine."])
        return lines.pop(0) if lines[1:] else lines[0]

    return team(reply, names, drafter=(), **options)


def order(result):
    return "".join(speakers(result))


def stored(result):
    return Transcript.from_dict(result.to_dict())
