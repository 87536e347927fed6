"""Errors whose message names the cause and the fix."""


class SlsgwasError(Exception):
    """A run that cannot go on. The command line prints the message and exits with 1."""


class InputError(SlsgwasError):
    """A file that is damaged, ambiguous, or inconsistent with another."""


class ChangedError(InputError):
    """An input that was rewritten, cut short or removed while a run used it."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} changed during the run, so there is no result.\n"
            "Let whatever writes it finish, and run the command again."
        )


class BudgetError(InputError):
    """Work that needs more memory than the run may use."""

    def __init__(
        self,
        what: str,
        needed: float,
        budget: int,
        way_out: str = "take fewer SNPs",
        limit: str = "--memory",
    ) -> None:
        super().__init__(what, needed, budget, way_out, limit)

    def __str__(self) -> str:
        what, needed, budget, way_out, limit = self.args
        return (
            f"{what} would need about {needed // 2**20 + 1:,.0f} MB; the budget is "
            f"{budget // 2**20:,} MB.\nRaise {limit}, or {way_out}."
        )


class UsageError(SlsgwasError):
    """A setting that is wrong whatever the files hold. The command line exits with 2."""
