from nl2sql.cli.main import main

main()
