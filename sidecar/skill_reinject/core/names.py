"""What the user calls this extension."""

NAME = "skill-reinject"
COMMAND = f"/{NAME}"
