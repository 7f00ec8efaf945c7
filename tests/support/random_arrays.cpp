#include "tests/support/random_arrays.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pleat::test {
namespace {

using fmt::format;
using Sizes = std::vector<std::string>;

// Braces fix the order in which parts are drawn, which the arguments of a call would not.
std::string filled(std::string_view form, std::initializer_list<std::string> parts) {
    std::string text;
    for (size_t i = 0; i < form.size(); i++)
        text += form[i] == '$' ? parts.begin()[form[++i] - '0'] : std::string(1, form[i]);
    return text;
}

class Writer {
public:
    explicit Writer(Random& random) : random_(random) {}

    std::string program() {
        std::string body;
        std::vector<std::string> outputs;
        // Operations of one shape have most to do with each other.
        const Sizes usual = random_.one_in(4) ? Sizes{"h", "w"} : Sizes{"n"};
        for (int left = random_.between(2, 7); left > 0; left--) {
            const Sizes sizes = random_.one_in(3) ? any_sizes() : usual;
            if (random_.one_in(9)) body += stage();
            if (left > 1 && !random_.one_in(3)) {
                body += "    " + let(sizes, random_.one_in(3) ? 2 : 1) + "\n";
                continue;
            }
            const std::string output = name("out");
            body += format("    {} = {}\n", output, value(sizes, random_.between(1, 2)));
            outputs.push_back(output + ": i32" +
                              (sizes.empty() ? "" : format("[{}]", fmt::join(sizes, ", "))));
            scope_.push_back({output, sizes});
        }
        return format(
            "def odd(values: i32[m]) {{ filter(|x| x % 2 == 1, values) }}\n"
            "pipeline random(xs: i32[n], ys: i32[n], grid: i32[h, w], k: index) -> ({}) "
            "{{\n{}}}\n{}",
            fmt::join(outputs, ", "), body,
            schedule_.empty() ? "" : "schedule {\n" + schedule_ + "}\n");
    }

private:
    struct Variable {
        std::string name;
        Sizes sizes;
    };

    std::string name(std::string_view stem) { return format("{}{}", stem, names_++); }
    std::string any_size() { return random_.word({"n", "n", "n", "n", "h", "w", "3"}); }
    Sizes any_sizes() {
        if (random_.one_in(5)) return {};
        return random_.one_in(4) ? random_.pick<Sizes>({{"h", "w"}, {"w", "h"}, {"w", "w"}})
                                 : Sizes{any_size()};
    }
    static Sizes rest(const Sizes& sizes) { return {sizes.begin() + 1, sizes.end()}; }
    static Sizes stacked(const std::string& size, Sizes sizes) {
        sizes.insert(sizes.begin(), size);
        return sizes;
    }

    // Recent names are likelier, which makes chains.
    std::string variable(const Sizes& sizes) {
        for (int round = 0; round < 3; round++) {
            for (auto each = scope_.rbegin(); each != scope_.rend(); ++each) {
                if (each->sizes == sizes && (round == 2 || random_.one_in(2))) return each->name;
            }
        }
        return "";
    }

    std::string let(const Sizes& sizes, int depth) {
        const std::string text = value(sizes, depth);
        scope_.push_back({name("v"), sizes});
        return format("let {} = {}", scope_.back().name, text);
    }

    std::string within(const std::vector<Variable>& parameters, const Sizes& sizes, int depth) {
        const size_t outer = scope_.size();
        scope_.insert(scope_.end(), parameters.begin(), parameters.end());
        const std::string first =
            depth > 0 && random_.one_in(4)
                ? let(random_.one_in(2) ? sizes : Sizes{"w"}, depth - 1) + "; "
                : "";
        std::string text = "{ " + first + value(sizes, depth) + " }";
        scope_.resize(outer);
        return text;
    }

    std::string stage() {
        const std::string size = any_size();
        const std::string source = variable({size});
        const std::string stage = name("stage");
        if (source.empty()) return "";
        schedule_ += random_.one_in(2)
                         ? ""
                         : format("    {}: compute_root {}\n", stage,
                                  random_.word({"", "vectorize(at, 4)", "parallel(at)"}));
        scope_.push_back({name("v"), {size}});
        return filled("    $0[at] = $1[at] * 3 + $1[max(at - 1, 0)]\n    let $2 = $0[0..$3]\n",
                      {stage, source, scope_.back().name, size});
    }

    std::string index_below(const std::string& size) {
        return format("index({}) % {}", scalar(0), size);
    }

    // Some are out of range.
    std::string indices(const std::string& width, int depth) {
        return filled("map(|$0| index($0) % 7 - 1, $1)", {name("x"), value({width}, depth)});
    }

    // Associative, with its neutral element, over values of these sizes.
    std::pair<std::string, std::string> combiner(const Sizes& sizes) {
        if (sizes.empty()) {
            return random_.pick<std::pair<std::string, std::string>>(
                {{"|a, b| a + b", "0"},
                 {"|a, b| a + b", "0"},
                 {"|a, b| max(a, b)", "-2147483648"},
                 {"|a, b| a ^ b", "0"},
                 {"|a, b| select(b == 0, a, b)", "0"}});
        }
        const auto [function, neutral] = combiner(rest(sizes));
        return {format("|a, b| map({}, a, b)", function),
                format("replicate({}, {})", sizes[0], neutral)};
    }

    std::string scalar(int depth) {
        const std::string size = any_size();
        switch (depth <= 0 ? random_.between(0, 3) : random_.between(2, 11)) {
        case 0: return format("i32({})", random_.between(-3, 9));
        case 1:
        case 2: {
            const std::string named = variable({});
            return named.empty() ? "i32(k)" : named;
        }
        case 3: {
            const std::string named = variable({});
            return named.empty() ? "i32(2)"
                                 : filled("($0 $1 $2)", {named, random_.word({"+", "*", "-", "^"}),
                                                         scalar(depth - 1)});
        }
        case 4: return filled("($0)[$1]", {value({size}, depth - 1), index_below(size)});
        case 5:
            return filled(
                "reduce(|a, b| (a.0 * b.0, a.1 * b.0 + b.1), (1, 0), map(|$0| ($0 | 1, $0), $1)).1",
                {name("x"), value({size}, depth - 1)});
        case 6:
            return filled(
                "{ let $0 = filter(|$1| $1 % 3 != 0, $2); reduce(|a, b| a + b, 0, map(|a, i| a * "
                "i32(i), $0, iota(length($0)))) }",
                {name("kept"), name("x"), value({size}, depth - 1)});
        case 7:
            return filled("reduce(|a, b| a + b, 0, map(|$0| $0 * 2, filter(|$0| $0 > 20, $1)))",
                          {name("x"), value({size}, depth - 1)});
        case 8:
            return filled("{ let $0 = filter(|$1| $1 % 2 == 0, $2); " +
                              random_.word({"i32(length($0))",
                                            "reduce(|a, b| a + b, 0, $0) / i32(length($0))",
                                            "reduce(|a, b| a + b, 0, map(|i| i32(i), "
                                            "iota(length($0)))) - reduce(|a, b| a ^ b, 0, $0)"}) +
                              " }",
                          {name("kept"), name("x"), value({size}, depth - 1)});
        case 9:
        case 10:
            return filled(
                "reduce(|a, b| (a.0 * b.0, a.1 * b.0 + b.1), (1, 0), map(|$0| (3, $0), $1)).1",
                {name("x"), ragged(depth - 1)});
        default:
            return filled("stream(|$0, $1| $0 * 3 + reduce(|a, b| a + b, 0, $1), i32(1), 4, $2)",
                          {name("state"), name("chunk"), value({size}, depth - 1)});
        }
    }

    // An array whose length data decides.
    std::string ragged(int depth) {
        if (depth <= 0 || budget_-- <= 0) return format("odd({})", value({any_size()}, 0));
        switch (random_.between(0, 3)) {
        case 0:
            return filled("(if $0 > 2 { $1 } else { $2 })",
                          {scalar(0), ragged(depth - 1), value({any_size()}, depth)});
        case 1:
            return filled(
                "(loop $0 = $1 for $2 in 0..k { map(|a| a / 2, filter(|a| a % 5 != i32($2), $0)) "
                "})",
                {name("state"), random_.one_in(2) ? ragged(depth - 1) : value({any_size()}, depth),
                 name("i")});
        case 2: return filled("concat(reverse($0), $1)", {ragged(depth - 1), ragged(0)});
        default: return format("odd({})", value({any_size()}, depth));
        }
    }

    // Rows that are only moved, or read at other places than a map made them.
    std::string rearranged(const Sizes& sizes, int depth) {
        const auto with_rows = [&](const std::string& count) {
            return value(stacked(count, rest(sizes)), depth);
        };
        switch (random_.between(0, sizes[0] == "3" ? 6 : 4)) {
        case 0: return format("reverse({})", with_rows(sizes[0]));
        case 1: return format("stride({}, 2)", with_rows("(" + sizes[0] + ") * 2"));
        case 2:
            return filled("concat($0, $1)[2..$2 + 2]",
                          {with_rows("3"), with_rows(sizes[0]), sizes[0]});
        case 3:
            return filled("{ let $0 = $1; map(|$2| $0[$2 + 1], iota($3)) }",
                          {name("v"), with_rows(sizes[0] + " + 1"), name("i"), sizes[0]});
        case 4: {
            const std::string x = name("x");
            const std::vector<Variable> row{{x, rest(sizes)}};
            return filled("{ let ($0, $1) = map(|$2| ($3, $4), $5); map($6, reverse($0), $7($1)) }",
                          {name("v"), name("v"), x, within(row, rest(sizes), 1),
                           within(row, rest(sizes), 1), with_rows(sizes[0]),
                           combiner(rest(sizes)).first, random_.word({"reverse", "reverse", ""})});
        }
        default:
            return filled("[$0, $1, $2]", {value(rest(sizes), depth), value(rest(sizes), 0),
                                           value(rest(sizes), 0)});
        }
    }

    std::string mapped(const Sizes& sizes, int depth) {
        std::vector<Variable> parameters;
        std::vector<std::string> names;
        std::string inputs;
        for (int count = random_.one_in(3) ? 2 : 1; count > 0; count--) {
            const Sizes row = sizes.size() == 1 && sizes[0] == "h" && random_.one_in(2)
                                  ? Sizes{"w"}
                                  : rest(sizes);
            inputs += ", " + value(stacked(sizes[0], row), depth - 1);
            parameters.push_back({names.emplace_back(name("x")), row});
        }
        const int inner_depth =
            parameters[0].sizes.empty() && !random_.one_in(6) ? 0 : std::max(depth - 1, 1);
        return format("map(|{}| {}{})", fmt::join(names, ", "),
                      within(parameters, rest(sizes), inner_depth), inputs);
    }

    std::string leaf(const Sizes& sizes) {
        if (std::string named = variable(sizes); !named.empty()) return named;
        if (sizes == Sizes{"w", "h"}) return "transpose(grid)";
        if (sizes == Sizes{"w"}) return "grid[0]";
        if (sizes == Sizes{"h"}) return "grid[0..h, w - 1]";
        if (sizes.size() > 1) return filled("replicate($0, $1)", {sizes[0], value(rest(sizes), 0)});
        return filled("map(|i| i32(i * i) + $0, iota($1))", {scalar(0), sizes[0]});
    }

    std::string viewed(const Sizes& sizes, int depth) {
        if (sizes.size() == 2 && !random_.one_in(3)) {
            const std::string source = value({sizes[1], sizes[0]}, depth);
            return random_.one_in(2) ? format("transpose({})", source)
                                     : format("reshape({}, {})", source, fmt::join(sizes, ", "));
        }
        if (sizes.size() == 2)
            return filled("reshape($0, $1, $2)",
                          {value({sizes[0] + " * " + sizes[1]}, depth), sizes[0], sizes[1]});
        if (random_.one_in(3))
            return filled("($0)[$1]", {value({"w", sizes[0]}, depth), index_below("w")});
        return filled("($0)[1..$1 + 1]", {value({sizes[0] + " + 2"}, depth), sizes[0]});
    }

    std::string looped(const Sizes& sizes, int depth) {
        const std::string first = name("state");
        if (random_.one_in(2))
            return filled("(loop $0 = $1 for $2 in 0..k $3)",
                          {first, value(sizes, depth), name("i"),
                           within({{first, sizes}}, sizes, depth + 1)});
        const std::string second = name("state");
        const std::vector<Variable> both{{first, sizes}, {second, sizes}};
        if (!sizes.empty() && random_.one_in(2))
            return filled(
                "(loop ($0, $1) = ($2, $3) for $4 in 0..k { ($5, $0) }).$6",
                {first, second, value(sizes, depth), value(sizes, 0), name("i"),
                 random_.one_in(2) ? within(both, sizes, 1)
                                   : filled("$0 with [$1] = $2", {second, index_below(sizes[0]),
                                                                  within(both, rest(sizes), 1)}),
                 random_.word({"0", "1"})});
        return filled("(loop ($0, $1) = ($2, $3) for $4 in 0..k { ($5, $6) }).0",
                      {first, second, value(sizes, depth), value(sizes, 0), name("i"),
                       within(both, sizes, depth), within(both, sizes, random_.between(0, 1))});
    }

    std::string value(const Sizes& sizes, int depth) {
        if (budget_-- <= 0) depth = 0;
        if (depth <= 0) return sizes.empty() ? scalar(0) : leaf(sizes);
        const std::string width = any_size();
        const int choice = random_.between(0, 22);
        if (choice == 0 || choice == 13)
            return filled(
                "(if $0 % 2 == 0 $1 else $2)",
                {scalar(depth - 1), within({}, sizes, depth), within({}, sizes, depth - 1)});
        if (choice == 1) return looped(sizes, depth - 1);
        if (choice == 2 || (sizes.empty() && choice < 11)) {
            const auto [function, neutral] = combiner(sizes);
            if (sizes.size() < 2)
                return filled("reduce($0, $1, $2)",
                              {function, neutral, value(stacked(width, sizes), depth - 1)});
        }
        if (sizes.empty()) return scalar(depth);
        const auto [function, neutral] = combiner(rest(sizes));
        switch (choice) {
        case 3:
        case 4: return filled("scan($0, $1, $2)", {function, neutral, value(sizes, depth - 1)});
        case 5:
            return filled("scatter($0, $1, $2)",
                          {value(sizes, depth - 1), indices(width, depth - 1),
                           value(stacked(width, rest(sizes)), depth - 1)});
        case 6:
            return filled(
                "hist($0, $1, $2, $3, $4)",
                {function, neutral, random_.one_in(3) ? value(sizes, depth - 1) : sizes[0],
                 indices(width, depth - 1), value(stacked(width, rest(sizes)), depth - 1)});
        case 7:
        case 8:
            return filled("($0 with [$1] = $2)", {value(sizes, depth - 1), index_below(sizes[0]),
                                                  value(rest(sizes), depth - 1)});
        case 9:
        case 10: return viewed(sizes, depth - random_.between(0, 1));
        case 14:
        case 15:
        case 16: return rearranged(sizes, depth - random_.between(0, 1));
        case 11: return filled("replicate($0, $1)", {sizes[0], value(rest(sizes), depth - 1)});
        case 12:
            if (sizes.size() > 1) return mapped(sizes, depth);
            if (random_.one_in(2))
                return filled(
                    "stream(|$0, $1| ($0 + 1, scan(|a, b| a + b, 0, map(|a| a + $0, $1))), i32(0), "
                    "3, $2).1",
                    {name("state"), name("chunk"), value(sizes, depth - 1)});
            return filled(
                "accumulate(|$0| { let $3 = $4; map(|$1| { $0[index($1) % 5] $6 $2 }, $3); "
                "map(|$1| { $0[index($1) % 3] $7 $1 }, $3) }, $5)",
                {name("sums"), name("x"), scalar(0), name("v"), value({width}, depth - 1),
                 value(sizes, depth - 1), random_.word({"+=", "+=", "="}),
                 random_.word({"+=", "+=", "="})});
        default: return mapped(sizes, depth);
        }
    }

    Random& random_;
    std::vector<Variable> scope_{{"grid", {"h", "w"}}, {"ys", {"n"}}, {"xs", {"n"}}};
    std::string schedule_;
    int names_ = 0;
    int budget_ = 40;
};

}  // namespace

std::string random_array_program(Random& random) {
    return Writer(random).program();
}

}  // namespace pleat::test
