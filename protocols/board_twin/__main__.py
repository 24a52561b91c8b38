from protocols.board_twin.settings import Settings
from protocols.command import main

if __name__ == "__main__":
    main(Settings)
