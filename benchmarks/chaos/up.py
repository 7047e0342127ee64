"""`rescind`, with the tapped builders."""

from rescind_cli.main import main
from rescind_operator import serve_config

if __name__ == "__main__":
    serve_config.BUILDERS = "benchmarks.chaos.tapped"
    main()
