#include <doctest/doctest.h>

#include "core/compile/simplify.h"
#include "core/elaborate/elaborate.h"
#include "core/reason/oracle.h"
#include "core/syntax/print.h"
#include "core/syntax/spelling.h"

namespace pleat {
namespace {

struct Example {
    std::string term;
    std::string result;
    std::string fact = "true";
};

// The result may be written in any order, and with its signs, factors and offsets anywhere.
void check(const std::vector<Example>& examples) {
    for (const Example& example : examples) {
        const auto& [term, result, fact] = example;
        Context context;
        Oracle oracle;
        oracle.facts().assume(canonicalised(parse_term(context, fact)));
        const Term found = Rewriter(context, simplifier_rules(), oracle)(parse_term(context, term));
        const Term wanted = canonicalised(parse_term(context, result));
        CHECK_MESSAGE(to_string(shortest_spelling(found)) == to_string(shortest_spelling(wanted)),
                      example.term);
    }
}

bool is_known(const std::string& claim, const std::string& fact = "true") {
    Context context;
    Oracle oracle;
    oracle.facts().assume(canonicalised(parse_term(context, fact)));
    return oracle.facts().known(canonicalised(parse_term(context, claim)));
}

}  // namespace

TEST_CASE("min and max under offsets and scales") {
    check({{"min(x + 6, y) - min(x, y - 6)", "6"},
           {"min(x + 16, n) - x", "min(n - x, 16)"},
           {"max(x - 5, y) + 5", "max(x, y + 5)"},
           {"min(x * 11, y * 11)", "min(x, y) * 11"},
           {"max(x / 9 + 1, y / 9)", "max(x + 9, y) / 9"}});
}

TEST_CASE("truncating division of unknown sign") {
    check({{"tdiv(x, 9) * 9 + trem(x, 9)", "x"},
           {"tdiv(x * 15, 5)", "x * 3"},
           {"tdiv(tdiv(x, 7), 5)", "tdiv(x, 35)"},
           {"tdiv(x, 6) < -2", "x < -17"},
           {"x - 7 < tdiv(x, 7) * 7", "true"},
           {"tdiv(x, 7) * 7 < x", "0 < trem(x, 7)"}});
}

TEST_CASE("comparisons are solved") {
    check({{"17 - x == 0", "x == 17"},
           {"x * 7 <= y * 7", "x <= y"},
           {"x / 5 == 9 && x % 5 == 1", "x == 46"},
           {"x * 16 + y < 96", "x < 6", "0 <= y && y < 16"}});
}

TEST_CASE("a range or a common factor settles a quotient") {
    check({{"(x * 5 + y) / 35", "x / 7", "0 <= y && y < 5"},
           {"(x * 5 + y) / 35", "(x * 5 + y) / 35", "0 <= y && y < 6"},
           {"(x * 31 + 7) / 30", "x", "0 <= x && x < 20"},
           {"(x * 12 + y * 11 + 12) % 13", "12 - x - y * 2", "0 <= x && x < 4 && 0 <= y && y < 5"},
           {"x % 16", "x - 32", "32 <= x && x < 48"},
           {"(x * 10 + y * 5) / 15", "(x * 2 + y) / 3"}});
}

TEST_CASE("digits join again") {
    check({{"(x + 13) / 4 - (x + 1) / 4", "3"},
           {"x / 35 * 35 + x / 7 % 5 * 7 + x % 7", "x"},
           {"x % 21 / 7 * 7 + x % 7", "x % 21"},
           {"(x * 13 + 2) / 11 * 11 + (x * 13 + 2) % 11", "x * 13 + 2"},
           {"i / (p * q) * (p * q) + i / q % p * q + i % q", "i", "0 < p && 0 < q"},
           {"(i / q / p * p + i / q % p) * q + i % q", "i", "0 < p && 0 < q"}});
}

TEST_CASE("symbolic sizes") {
    check({{"(p + q) * 9 / (p + q)", "9", "0 < p && 0 < q"},
           {"(p + q) * 9 / (p + q)", "(p + q) * 9 / (p + q)"},
           {"(p * s + q * s) % (p + q)", "0"},
           {"(x - y) * n + y * n", "x * n"}});
    check({{"(i * q + j) / (p * q)", "i / p", "0 <= j && j < q"},
           {"i / q % p", "i / q", "0 < p && 0 < q && 0 <= i && i < p * q"},
           {"p * s * q * 6 % (q * p * 3)", "0"},
           {"p * s * q * 6 % (q * p * 4)", "p * s * q * 6 % (q * p * 4)"}});
    CHECK(is_known("i * q + j < p * q", "i < p && 0 <= j && j < q"));
    CHECK(!is_known("i * q + j < p * q", "0 <= i && i <= p && 0 <= j && j < q"));
    CHECK(!is_known("i * q <= p * q", "i <= p"));
    CHECK(is_known("0 < q", "0 <= q && 0 < p * q"));
    CHECK(is_known("0 < q", "0 <= q && 0 <= i && i < min(p * q * r, n)"));
    CHECK(!is_known("0 < q", "0 < p * q"));
    CHECK(!is_known("0 < q", "0 <= q && 0 <= p * q"));
}

TEST_CASE("known bits, congruences and the ranges of floats") {
    CHECK(is_known("(x:u32 & 240) & ~248 == 0"));
    CHECK(is_known("(x:i32 << 4 | 3) & 12 == 0"));
    CHECK(is_known("(x:u8 + 8) & 3 == 1", "x:u8 & 7 == 5"));
    CHECK(!is_known("(x:u32 & 240) & ~112 == 0"));
    CHECK(is_known("min(x * 6, select(c:bool, y * 9, 3)) % 3 == 0"));
    CHECK(is_known("select(c:bool, i32(4), 7) % 3 == 1"));
    CHECK(!is_known("x:u8 * 3 % 3 == 0"));
    CHECK(is_known("f32(x:u8) / 255.0 <= 1.0"));
    CHECK(is_known("index(f32(x:u8) * 0.25) < 64"));
    CHECK(is_known("x:f32 * x < 5.0", "-2.0 <= x:f32 && x <= 1.0"));
    CHECK(is_known("!(x:f32 * x < 0.0)"));
    CHECK(!is_known("0.0 <= x:f32 * x"));
    CHECK(is_known("select(x:f32 < 1.0, x, 1.0) <= 1.0"));
    CHECK(!is_known("select(x:f32 < 1.0, 1.0, x) <= inf"));
    CHECK(is_known("fma(f32(x:u8), 2.0, 1.0) <= inf"));
    CHECK(!is_known("fma(f32(x:u8), inf, 1.0) <= inf"));
}

TEST_CASE("the shortest spelling") {
    for (const auto& [text, spelling] :
         std::vector<std::pair<std::string, std::string>>{{"x * 7 - y * 7", "(x - y) * 7"},
                                                          {"-(x / 7)", "x / -7"},
                                                          {"-min(-x, y)", "max(x, -y)"},
                                                          {"x - y < 1", "x <= y"},
                                                          {"-x < 5", "-5 < x"},
                                                          {"max(x, y - 1) + 1", "max(y, x + 1)"},
                                                          {"5 - (2 - x) / 7", "(x + 39) / 7"},
                                                          {"x * 7 + y", "x * 7 + y"}}) {
        Context context;
        CHECK(to_string(shortest_spelling(canonicalised(parse_term(context, text)))) == spelling);
    }
}

}  // namespace pleat
