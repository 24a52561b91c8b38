from protocols.command import main
from protocols.tolerance.settings import Settings

if __name__ == "__main__":
    main(Settings)
