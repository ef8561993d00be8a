"""How much work an exact method may do, and how it says that it has failed."""


class GiveUp(Exception):
    """The exact method does not apply here, or has used up its budget."""


class OverBudget(GiveUp):
    """The budget is used up."""


class Budget:
    """A count of steps that does not depend on the machine. A step is one term handled."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OverBudget("the budget of steps is used up")
