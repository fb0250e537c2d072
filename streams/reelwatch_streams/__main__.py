from reelwatch_streams.cli import main

main(prog_name="reelwatch")
