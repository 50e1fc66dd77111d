from thatsmine.cli import main

main()
