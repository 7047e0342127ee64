from rescind_cli.main import main

main()
