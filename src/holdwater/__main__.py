from holdwater.cli import main

main()
