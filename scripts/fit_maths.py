"""Derives the constants and polynomials of the device maths, and prints them as a header.

    python3 scripts/fit_maths.py > sim/cc/maths/series.h

It needs mpmath. Each polynomial is the weighted least-squares fit at Chebyshev's points, of the
lowest degree that meets its tolerance. Its coefficients are rounded one at a time from the lowest,
and the rest are fitted again, so that they make up for that rounding.
"""

import importlib
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# mpmath has no type annotations.
mp: Any = importlib.import_module("mpmath").mp
mp.prec = 320

Function = Callable[[Any], Any]
BITS = {"float": 24, "double": 53}
POINTS = 120
MOST_TERMS = 32
ERFC_CENTRE = 3
GAMMA_SLOPE = mp.euler**2 / 2 - mp.pi**2 / 12


@dataclass
class Series:
    name: str
    meaning: str
    function: Function
    start: float
    end: float
    # How far an error of the polynomial moves the final result, relative to that result.
    weight: Function
    # In units of 2^-24 or 2^-53.
    tolerance: float = 0.3


def rounded(value: Any, bits: int) -> Any:
    with mp.workprec(bits):
        return +value


def odd(name: str, function: Function, end: float) -> Series:
    def tail(z: Any) -> Any:
        return (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    def weight(z: Any) -> Any:
        return z / (1 + z * tail(z))

    return Series(f"{name}_tail", f"({name}(x) - x) / x^3, of x^2", tail, 0, end**2, weight)


def even(name: str, function: Function, end: float) -> Series:
    def tail(z: Any) -> Any:
        return (function(mp.sqrt(z)) - 1) / z

    def weight(z: Any) -> Any:
        return z / function(mp.sqrt(z))

    return Series(f"{name}_tail", f"({name}(x) - 1) / x^2, of x^2", tail, 0, end**2, weight)


def log_tail(z: Any) -> Any:
    return (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1) / z


def scaled_erfc(q: Any) -> Any:
    x = ERFC_CENTRE * (1 + q) / (1 - q)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


def stirling(z: Any) -> Any:
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def all_series(real: str) -> list[Series]:
    pi, erfc_end = rounded(mp.pi, BITS[real]), {"float": 10.1, "double": 27.3}[real]
    both = [
        Series(
            "exp_tail",
            "(exp(x) - 1 - x) / x^2",
            lambda x: (mp.expm1(x) - x) / x**2,
            -0.406,
            0.406,
            lambda x: x**2 / mp.expm1(x),
        ),
        Series(
            "precise_log_tail",
            "(2 atanh(x/2) - x - x^3/12) / x^5, of x^2",
            lambda z: (log_tail(z) - mp.mpf(1) / 12) / z,
            0,
            0.118,
            lambda z: z * z,
            0.0005,
        ),
        odd("sin", mp.sin, 0.792),
        even("cos", mp.cos, 0.792),
        odd("tan", mp.tan, 0.792),
        Series(
            "sinpi_tail",
            "sinpi(x) / x less the rounded pi, of x^2",
            lambda z: mp.sinpi(mp.sqrt(z)) / mp.sqrt(z) - pi,
            0,
            1 / 16,
            lambda z: 1 / pi,
        ),
        even("cospi", mp.cospi, 0.25),
        odd("asin", mp.asin, 0.5),
        odd("atan", mp.atan, 1),
        odd("sinh", mp.sinh, 1),
        odd("tanh", mp.tanh, 0.85),
        Series(
            "erf_tail",
            "erf(x) / x - 1, of x^2",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            0,
            1,
            lambda z: 1,
        ),
        Series(
            "scaled_erfc",
            f"(1 + 2x) exp(x^2) erfc(x) - 1, of (x - {ERFC_CENTRE}) / (x + {ERFC_CENTRE})",
            scaled_erfc,
            -1,
            (erfc_end - ERFC_CENTRE) / (erfc_end + ERFC_CENTRE),
            lambda q: 1,
            0.5,
        ),
        Series(
            "gamma_tail",
            "(1 / gamma(1 + x) - 1 - EULER x - GAMMA_SLOPE x^2) / x^3",
            lambda x: (mp.rgamma(1 + x) - 1 - mp.euler * x - GAMMA_SLOPE * x**2) / x**3,
            -0.5,
            0.5,
            lambda x: 7 * x**2,
        ),
        Series("stirling", "x times Stirling's series, of 1 / x^2", stirling, 0, 1 / 36, mp.sqrt),
    ]
    if real == "double":
        meaning = "(2 atanh(x/2) - x) / x^3, of x^2"
        return [*both, Series("log_tail", meaning, log_tail, 0, 0.118, lambda z: z, 0.1)]
    return [
        *both,
        Series(
            "log1p_tail",
            "(log(1 + x) - x) / x^2",
            lambda x: (mp.log1p(x) - x) / x**2,
            -0.293,
            0.415,
            lambda x: x**2 / mp.log1p(x),
        ),
        Series("log2_erfc", "log2(erfc(x))", lambda x: mp.log(mp.erfc(x), 2), 1, 4, mp.erfc),
    ]


def fit(series: Series, bits: int) -> list[Any]:
    middle, radius = (series.start + series.end) / 2, (series.end - series.start) / 2
    points = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * POINTS)) for i in range(POINTS)]
    samples = [(x, series.function(x), series.weight(x)) for x in points]
    moments = [sum(w**2 * x**n for x, _, w in samples) for n in range(2 * MOST_TERMS)]
    goals = [sum(w**2 * y * x**n for x, y, w in samples) for n in range(MOST_TERMS)]

    def completed(known: list[Any], terms: int) -> list[Any]:
        free = range(len(known), terms)
        matrix = [[moments[i + j] for j in free] for i in free]
        rest = [goals[i] - sum(c * moments[i + j] for j, c in enumerate(known)) for i in free]
        return [*known, *mp.lu_solve(matrix, rest)]

    def is_close(coefficients: list[Any]) -> bool:
        errors = (
            w * (sum(c * x**n for n, c in enumerate(coefficients)) - y) for x, y, w in samples
        )
        return all(abs(error) <= series.tolerance / 2**bits for error in errors)

    terms = next(n for n in range(2, MOST_TERMS) if is_close(completed([], n)))
    known: list[Any] = []
    for index in range(terms):
        known.append(rounded(completed(known, terms)[index], bits))
    return known


def literal(value: Any, real: str) -> str:
    digits, exponent = float(value).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'f' if real == 'float' else ''}"


def show(code: str, indent: str = "") -> None:
    print(textwrap.fill(code, 100, initial_indent=indent, subsequent_indent=indent + "    "))


def main() -> None:
    print("/* Written by scripts/fit_maths.py. */\n")
    constants = {
        "PI": mp.pi,
        "TWO_BY_PI": 2 / mp.pi,
        "LN_2": mp.ln2,
        "LN_10": mp.ln10,
        "LOG2_E": 1 / mp.ln2,
        "LOG2_10": mp.ln10 / mp.ln2,
        "LOG10_E": 1 / mp.ln10,
        "LOG10_2": mp.ln2 / mp.ln10,
        "TWELFTH": mp.mpf(1) / 12,
        "EULER": mp.euler,
        "GAMMA_SLOPE": GAMMA_SLOPE,
        "LN_PI": mp.log(mp.pi),
        "LN_ROOT_2_PI_BY_E": mp.log(2 * mp.pi / mp.e) / 2,
    }
    for name, value in constants.items():
        parts: list[Any] = []
        for _ in range(3):
            parts.append(rounded(value - sum(parts), 53))
        show(f"constexpr Constant {name} = {{{', '.join(literal(p, 'double') for p in parts)}}};")

    print("\n/* The bits of 2 / pi, after a word of zeros. `const` would use constant memory. */")
    with mp.workprec(1400):
        words = [int(2 / mp.pi * 2 ** (64 * index)) % 2**64 for index in range(21)]
    show(f"static __device__ u64 TWO_BY_PI_BITS[] = {{{', '.join(map(hex, words))}}};")

    for real, bits in BITS.items():
        for series in all_series(real):
            coefficients = ", ".join(literal(it, real) for it in fit(series, bits))
            print(f"\n/* {series.meaning}, from {series.start:.3g} to {series.end:.3g} */")
            print(f"INLINE {real} {series.name}({real} x) {{")
            show(f"return polynomial(x, {coefficients});", "  ")
            print("}")


if __name__ == "__main__":
    main()
