"""One recogniser for each kind of personal data. None needs a language setting or a download."""
