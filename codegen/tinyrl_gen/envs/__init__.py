"""Problems, and the simulators behind them."""
