from prompeter.cli import main

main(prog_name="prompeter")
