#include <doctest/doctest.h>

#include "core/elaborate/elaborate.h"
#include "core/elaborate/program.h"
#include "core/syntax/print.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

std::string value_of(const std::string& text) {
    Context context;
    return to_string(evaluate(parse_term(context, text), {}).value());
}

std::string error_in(const std::string& text) {
    Context context;
    try {
        text.starts_with("pipeline") ? (void)parse_pipeline(context, make_source("<program>", text))
                                     : (void)parse_term(context, text);
    } catch (const Error& error) {
        return std::string(error.what()).substr(0, std::string(error.what()).find('\n'));
    }
    return "no error";
}

}  // namespace

TEST_CASE("precedence and literals") {
    CHECK(value_of("1 + 2 * 3 - 4 - 5") == "-2");
    CHECK(value_of("u8(1) | 2 ^ 6 & 3 << 1 + 0") == "5");
    CHECK(value_of("true || false && false") == "true");
    CHECK(value_of("u8(6) & 3 == 2") == "true");
    CHECK(value_of("-9223372036854775808") == "-9223372036854775808");
    CHECK(value_of("3 -1") == "2");
    CHECK(value_of("u64(18446744073709551615)") == "18446744073709551615");
    CHECK(value_of("f64(0.1) == f64((0.1))") == "false");
    CHECK(value_of("let a = 2 in let a = a * a in a + 1") == "5");
    CHECK(value_of("clamp(5, 7, 3)") == "7");
    CHECK(value_of("min(0.0, -0.0)") == "-0.0");
    CHECK(value_of("(1, 2.5).1") == "2.5");
}

TEST_CASE("errors are located") {
    CHECK(error_in("x +") == "<expression>:1:4: error: expected an expression, but the line ends");
    CHECK(error_in("min(x, y") ==
          "<expression>:1:9: error: expected ',' or ')', but the line ends");
    CHECK(error_in("x y") ==
          "<expression>:1:3: error: expected an operator or the end of the expression, found 'y'");
    CHECK(error_in("x + \xc3\xa9") ==
          "<expression>:1:5: error: expected an expression, found the byte 0xc3");
    CHECK(error_in("x:u8 + y") ==
          "<expression>:1:8: error: type clash: 'y' is of type index, where u8 is needed");
    CHECK(error_in("x:u8 + 256") == "<expression>:1:8: error: the literal 256 does not fit in u8");
    CHECK(error_in("min(x)") == "<expression>:1:1: error: 'min' takes 2 arguments, not 1");
    CHECK(error_in("known(x)") == "<expression>:1:1: error: 'known' has a meaning only in rules");
    CHECK(error_in("pipeline p(a: u8[n]) -> (o: u8[n]) {\n  o[i] = b[i]\n}") ==
          "<program>:2:10: error: no array is called 'b'");
    CHECK(error_in("pipeline p(a: u8[n]) -> (o: u8[n]) {\n  o[i] = a[i, i]\n}") ==
          "<program>:2:10: error: 'a' has 1 dimensions, not 2");
    CHECK(error_in("pipeline p(a: u8[n]) -> (o: u8[n]) {\n  o[i] = a[i] +\n  q[i] = 1\n}") ==
          "<program>:2:16: error: expected an expression, but the line ends");
    CHECK(error_in("pipeline p(a: u8[n]) -> (o: u8[n]) {\n}") ==
          "<program>:1:26: error: the output 'o' is never defined");
    CHECK(error_in("pipeline p() -> (o: u8[1]) at flat {\n  o[0] = 1\n}")
              .find("no place at the flat level") != std::string::npos);
}

TEST_CASE("brackets nest up to the limit, and no further") {
    const auto nested = [](int depth, const std::string& opening) {
        std::string text;
        for (int i = 0; i < depth; i++) text += opening;
        return text + "1" + std::string(depth, ')');
    };
    CHECK(value_of(nested(max_nesting, "(1 + ")) == "2001");
    CHECK(value_of(nested(max_nesting, "max(0, ")) == "1");
    CHECK(error_in(nested(max_nesting + 1, "(")).find("nested more than 2000 deep") !=
          std::string::npos);
    CHECK(error_in(nested(1'000'000, "abs(")).find("nested more than 2000 deep") !=
          std::string::npos);
}

TEST_CASE("files as people save them read like clean ones") {
    const auto read = [](const std::string& text) {
        Context context;
        return to_string(parse_pipeline(context, make_source("p", text)));
    };
    CHECK(read("\xEF\xBB\xBF# caf\xc3\xa9\r\npipeline p(n: index) -> (o: index[n]) {\r\n\to[i] = "
               "i\r\n\t\t- 1\r\n}") ==
          read("pipeline p(n: index) -> (o: index[n]) {\n    o[i] = i - 1\n}\n"));
}

TEST_CASE("substitution does not capture, and stops at a binder") {
    Context context;
    const Term i = context.variable("i");
    const Term j = context.variable("j");
    const Term array = context.variable("a", Type(Elem::Index).array(1));
    const Term loop = serial_loop(i, {context.index(0), i}, Provide{array, {i}, j}.term());
    CHECK(to_string(substitute(loop, j, i + 1)) == "for i_1 in 0..i {\n    a[i_1] = i + 1\n}\n");
    CHECK(to_string(substitute(loop, i, context.index(5))) == "for i in 0..5 {\n    a[i] = j\n}\n");
}

}  // namespace pleat
