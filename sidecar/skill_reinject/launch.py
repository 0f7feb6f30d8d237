"""What the shim runs: `python -I launch.py`, or `launch.py build FOLDER` for the environment.

It is run by path, with whatever Python was found, so its syntax must suit old versions too.
"""

import os
import sys

# The shim knows these exit codes.
TOO_OLD = 3
BROKEN_ENVIRONMENT = 4


def main() -> int:
    if sys.version_info < (3, 11):
        version = sys.version.split()[0]
        print(
            f"{sys.executable} is Python {version}; install Python 3.11 or later", file=sys.stderr
        )
        return TOO_OLD
    root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    if root not in sys.path:
        sys.path.insert(0, root)
    if sys.argv[1:2] == ["build"]:
        from skill_reinject.bootstrap.environment import build

        return build(sys.argv[2])
    try:
        from skill_reinject.edge import server
    except ImportError as error:
        advice = (
            "install pi-skill-reinject into it (or just pydantic, ruamel.yaml, watchdog and "
            "websockets), or unset PI_SKILL_REINJECT_PYTHON"
        )
        print(f"{sys.executable} lacks {error.name}; {advice}", file=sys.stderr)
        return BROKEN_ENVIRONMENT
    server.main()
    return 0


if __name__ == "__main__":
    sys.exit(main())
