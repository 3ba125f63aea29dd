from clipline.cli import main

main()
