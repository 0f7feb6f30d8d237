"""Say what a model's server has shown of its window, and what the user can do about it."""

from ..budget.true_window import ShownWindow

# Pi's built-in provider. Its users have no models.json.
LLAMA_CPP = "llama.cpp"


def in_use(model: str, shown: ShownWindow, declared: int) -> str:
    """Tells of a window that Pi now uses."""
    return (
        f"{_what_was_shown(model, shown, declared)} Pi now uses {shown.tokens:,}, until you quit "
        f"or select the model again. {_how_to_declare(model, shown)}"
    )


def not_in_use(model: str, shown: ShownWindow, declared: int) -> str:
    """Tells of a window that Pi goes on without."""
    if shown.evidence == "dropping":
        return dropping(model, shown.tokens)
    return (
        f"{_what_was_shown(model, shown, declared)} Give the server a larger window if you can. "
        f"{_how_to_declare(model, None)}"
    )


def dropping(model: str, largest: int) -> str:
    return (
        f"The server of {model} drops old messages, so the model may lack any skill. The largest "
        f"input that it reported was {largest:,} tokens. Raise the server's window (for Ollama, "
        f"with OLLAMA_CONTEXT_LENGTH). {_how_to_declare(model, None)}"
    )


def refused(model: str, declared: int, refusal: str) -> str:
    """Tells of a refusal whose wording we do not know. `refusal` is a sentence about it."""
    return (
        f"{model} takes less than the {declared:,} tokens that Pi assumes. {refusal} "
        f"{_how_to_declare(model, None)}"
    )


def _what_was_shown(model: str, shown: ShownWindow, declared: int) -> str:
    if shown.evidence == "refusal":
        return f"The server of {model} has a window of {shown.tokens:,} tokens, not {declared:,}."
    return f"The server of {model} drops old messages past about {shown.tokens:,} tokens."


def _how_to_declare(model: str, shown: ShownWindow | None) -> str:
    """Says how to make the true window permanent. `shown` is the window, if that is to stay."""
    if model.partition("/")[0] == LLAMA_CPP:
        return (
            "Pi learns the window of a llama.cpp model once it is loaded, so load it with /llama "
            "before you select it with /model."
        )
    value = "the server's window"
    if shown and shown.evidence == "refusal":
        value = str(shown.tokens)
    elif shown:
        value += " (for Ollama, OLLAMA_CONTEXT_LENGTH)"
    return (
        f"To declare it for good, set the model's contextWindow in models.json to {value}, and "
        "then select the model again with /model."
    )
