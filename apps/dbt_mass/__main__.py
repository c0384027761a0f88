from dbt_mass.cli.main import main

main()
