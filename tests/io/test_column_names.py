import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.column_names import find_column


def test_find_column():
    assert find_column("saleprice ", ["SalePrice"], "sales.csv") == "SalePrice"
    assert find_column("a", ["A", "a"], "sales.csv") == "a"
    with pytest.raises(
        HoldwaterError, match=r"No column 'pirce' in sales\.csv\. Did you mean 'Price"
    ):
        find_column("pirce", ["Price", "Size"], "sales.csv")
    with pytest.raises(HoldwaterError, match="could be any of"):
        find_column("ab", ["AB", "Ab"], "sales.csv")
