gradient_sources = files('formulas.c', 'lines.c', 'movement.c', 'products.c', 'table.c', 'windows.c')
