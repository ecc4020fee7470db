"""Taking a result to the field or into print, and bringing visits back."""
