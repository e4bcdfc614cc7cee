from hybridfit_cli import main

main()
