from graphlemon.cli import main
from graphlemon.process.garbage_collection import collect_less_often


def launch() -> None:
    collect_less_often()
    main(prog_name="graphlemon")


if __name__ == "__main__":
    launch()
