from memflow.cli import main

main()
