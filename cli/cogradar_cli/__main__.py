from cogradar_cli.main import main

main()
