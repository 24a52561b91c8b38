from protocols.command import main
from protocols.plugin_transfer.settings import Settings

if __name__ == "__main__":
    main(Settings)
