"""The errors that gibbsym raises. Each message names the cause and the remedy."""


class GibbsymError(ValueError):
    """The base class of gibbsym's errors, raised for input that it cannot work with."""


class TooLargeError(GibbsymError):
    """The input exceeds a documented size limit, such as that on the number of states."""


class NoClosedFormError(GibbsymError):
    """The quantity has no closed form that gibbsym can find."""


class PrecisionError(GibbsymError):
    """The requested digits could not be certified."""


class Mismatch(PrecisionError):
    """A result disagreed with an independent cross-check, and so is not returned."""


class FitError(GibbsymError):
    """No state with the requested means was found."""


class BoundaryError(FitError):
    """The means lie on the boundary of the state space, where λ is infinite."""


class InfeasibleError(FitError):
    """No state has these means."""


class ConvergenceError(FitError):
    """The solver stopped short of its tolerance."""


class ParseError(GibbsymError):
    """A formula or a file that cannot be read in exactly one way."""
