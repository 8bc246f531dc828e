from wardwatch.cli.app import main

main()
