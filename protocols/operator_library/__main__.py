from protocols.command import main
from protocols.operator_library.settings import Settings

if __name__ == "__main__":
    main(Settings)
