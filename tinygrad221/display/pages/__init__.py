"""One self-contained HTML page that steps through backprop, the picture beside the working.

Python works out every number, and the page's script only shows and hides them.
"""

from tinygrad221.display.pages.of_solutions import solution_page
from tinygrad221.display.pages.of_values import value_page

__all__ = ["solution_page", "value_page"]
