"""Fu and Zhang's tracker."""
