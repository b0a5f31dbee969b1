"""What lets a TaskAction run under `trimtab dev` and compose. None of it is for production."""
