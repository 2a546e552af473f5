"""An error that forms.js shows at a field."""

from collections.abc import Mapping

from surrevo.errors import InputError


class FormError(InputError):
    """A submitted form is invalid.

    Args:
        field: The name of a control, a column's index, or "" for the whole form.
        values: New values for hidden fields, by name.
    """

    def __init__(
        self, message: str, field: str = "", values: Mapping[str, str] = frozendict()
    ) -> None:
        super().__init__(message)
        self.details = {"field": field, "values": dict(values)}
