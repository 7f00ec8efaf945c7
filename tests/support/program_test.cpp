// Runs one file of tests/programs. Its header says what must hold; docs/architecture.md has the
// keys. Whatever it says, the program must give the reference's result after every pass.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <regex>
#include <sstream>

#include "core/elaborate/elaborate.h"
#include "core/elaborate/program.h"
#include "core/ir/arrays.h"
#include "tests/support/differential.h"

namespace pleat::test {
namespace {

std::vector<std::string> values_of(const Source& source, const std::string& key) {
    std::vector<std::string> values;
    std::istringstream lines(source.text);
    const std::string opening = "# " + key + ": ";
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(opening)) values.push_back(line.substr(opening.size()));
    }
    return values;
}

// `n=5` gives a scalar, and `src=67x45` a random array of that shape.
Arrays inputs_of(const Pipeline& pipeline, const Source& source) {
    Random random(1);
    Arrays inputs;
    std::istringstream words(values_of(source, "given").at(0));
    for (std::string word; words >> word;) {
        const std::string name = word.substr(0, word.find('='));
        std::string value = word.substr(name.size() + 1);
        const Term variable = std::ranges::find(pipeline.inputs, name, [](const Parameter& each) {
                                  return each.variable.name();
                              })->variable;
        if (!variable.type().is_array()) {
            inputs[name] = Array(literal_value(value, variable.elem()).value());
            continue;
        }
        std::ranges::replace(value, 'x', ' ');
        std::istringstream extents(value);
        inputs[name] =
            random_array(random, variable.elem(), {std::istream_iterator<int64_t>(extents), {}});
    }
    return inputs;
}

class Judge {
public:
    explicit Judge(SourcePtr source) : source_(std::move(source)) {
        try {
            const Pipeline pipeline = parse_pipeline(context_, source_);
            const Arrays inputs = inputs_of(pipeline, *source_);
            const TargetTraits target{.has_masks = values_of(*source_, "machine") ==
                                                   std::vector<std::string>{"masks"}};
            result_ = compare_levels(pipeline, inputs,
                                     {values_of(*source_, "without"), std::nullopt, target});
            if (count_soacs(pipeline.body) > 0 && result_.fault.empty())
                result_.fault = compare_levels(pipeline, inputs, {{"fuse"}, std::nullopt}).fault;
        } catch (const Error& error) {
            result_.refusal = error.what();
            result_.at_fault = error.diagnostics()[0].where;
        }
    }

    int faults() {
        require(result_.fault.empty(), result_.fault);
        require_text("refused", result_.refusal, true);
        require_text("fails", result_.failure, true);
        if (!result_.refusal.empty() || !result_.failure.empty()) require_place();
        std::string remarks;
        std::string warnings;
        for (const Remark& each : result_.remarks) {
            remarks += each.message + "\n";
            if (each.is_warning)
                warnings += fmt::format("{}: {}\n", each.where.text(), each.message);
        }
        require_text("remark", remarks);
        require_text("warning", warnings, true);
        std::string outputs;
        for (const auto& [name, array] : result_.outputs)
            outputs += name + " = " + to_string(array) + "\n";
        require_text("result", outputs);
        for (const auto& [pass, text] : result_.ir) {
            require_text("after " + pass, text);
            for (const std::string& pattern : values_of(*source_, "not after " + pass)) {
                checks_++;
                require(!std::regex_search(text, std::regex(pattern)),
                        fmt::format("'{}' is there after {}:\n{}", pattern, pass, text));
            }
        }
        for (const std::string& claim : values_of(*source_, "count")) require_count(claim);
        require_number("soacs", result_.ir.contains("fuse") ? "fuse" : "inline",
                       [](const Pipeline& pipeline) { return count_soacs(pipeline.body); });
        require_number("temporaries", "lower_arithmetic",
                       [](const Pipeline& pipeline) { return temporaries(pipeline).size(); });
        const std::regex key(R"(\n# (?!given|without|machine)[a-z_ ]+: )");
        const auto keys = std::distance(
            std::sregex_iterator(source_->text.begin(), source_->text.end(), key), {});
        require(checks_ > 0 && checks_ == keys,
                "the header expects nothing, or has a key that was not checked");
        return faults_;
    }

private:
    void require(bool holds, const std::string& message) {
        if (!holds) fmt::print("{}: {}\n", source_->name, message);
        faults_ += holds ? 0 : 1;
    }

    void require_text(const std::string& key, const std::string& text, bool is_error = false) {
        const std::vector<std::string> patterns = values_of(*source_, key);
        if (is_error && patterns.empty()) require(text.empty(), text);
        for (const std::string& pattern : patterns) {
            checks_++;
            require(std::regex_search(text, std::regex(pattern)),
                    fmt::format("{}: '{}' is not in:\n{}", key, pattern, text));
        }
    }

    // An error must have a place. If that is in the signature, the message or the header must say
    // so.
    void require_place() {
        const Location& where = result_.at_fault;
        if (where.source != source_) return require(false, "the error has no place");
        const std::string& text = source_->text;
        const size_t signature = text.find("\npipeline ");
        const bool is_in_signature =
            signature < where.begin && where.begin < text.find('{', signature);
        const bool blames_arguments =
            std::regex_search(result_.failure, std::regex("^(the inputs? |a size )"));
        require(!is_in_signature || blames_arguments || !values_of(*source_, "at").empty(),
                fmt::format("the error is placed in the signature, at '{}'", where.text()));
        require_text("at", text.substr(where.begin, text.find('\n', where.begin) - where.begin));
    }

    void require_number(const std::string& key, const std::string& pass,
                        size_t (*measure)(const Pipeline&)) {
        for (const std::string& wanted :
             result_.ir.contains(pass) ? values_of(*source_, key) : std::vector<std::string>()) {
            Context context;
            const size_t found =
                measure(parse_pipeline(context, make_source("ir", result_.ir.at(pass))));
            checks_++;
            require(std::to_string(found) == wanted,
                    fmt::format("{}: {}, but there are {} in:\n{}", key, wanted, found,
                                result_.ir.at(pass)));
        }
    }

    void require_count(const std::string& claim) {
        std::istringstream words(claim);
        std::string counter;
        std::string array;
        std::string sign;
        int64_t bound = 0;
        words >> counter >> array >> sign >> bound;
        const ArrayCounts counts =
            result_.counts.contains(array) ? result_.counts.at(array) : ArrayCounts{-1, -1, -1};
        const int64_t value = counter == "peak"
                                  ? counts.peak_elements
                                  : (counter == "loads" ? counts.loads : counts.evaluations);
        checks_++;
        require(value >= 0 && (sign == "<=" ? value <= bound : value == bound),
                fmt::format("{}, but it is {}", claim, value));
    }

    SourcePtr source_;
    Context context_;
    Comparison result_;
    int checks_ = 0;
    int faults_ = 0;
};

}  // namespace
}  // namespace pleat::test

int main(int argc, char** argv) try {
    int faults = 0;
    for (int i = 1; i < argc; i++)
        faults += pleat::test::Judge(pleat::read_source(argv[i])).faults();
    return faults == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
