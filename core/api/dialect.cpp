#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pleat/dialect.h>

#include <random>

#include "core/dialect/built_in.h"
#include "core/dialect/dialect.h"
#include "core/dialect/match.h"
#include "core/logic/counterexample.h"
#include "core/term/build.h"

namespace pleat {
namespace {

using Folder = std::function<Folded(const Operation&)>;

constexpr size_t most_edge_cases = 20000;
constexpr int most_flags_combined = 4;

// A meaning as straight-line code, since `evaluate` is too slow for every pair of bytes.
class Program {
public:
    Program(const Meaning& meaning, FlagSet flags) {
        for (const Term each : meaning.parameters) {
            place(each);
            place(poison_of(each));
        }
        Term poison = meaning.poison;
        for (const auto& [flag, condition] : meaning.poison_by_flag) {
            if ((flags & flag) != 0) poison = either(poison, condition);
        }
        value_ = compile(meaning.value);
        poison_ = compile(poison);
        undefined_ = compile(meaning.undefined);
        arbitrary_ = compile(meaning.arbitrary);
    }

    // Declined if an `index` overflows.
    Folded run(const Operation& operation) {
        for (size_t i = 0; i < operation.operands.size(); i++) {
            values_[2 * i] = scalar_of(values_[2 * i].elem, operation.operands[i].bits);
            values_[2 * i + 1] = Scalar::truth(operation.operands[i].is_poison);
        }
        for (const auto& [op, result, operands] : instructions_) {
            arguments_.clear();
            for (const size_t each : operands) arguments_.push_back(values_[each]);
            const std::optional<Scalar> value = compute(op, values_[result].elem, arguments_);
            if (!value) return Folded::declined();
            values_[result] = *value;
        }
        if (values_[undefined_].bits != 0) return Folded::undefined();
        return values_[poison_].bits != 0 ? Folded::poison()
                                          : Folded::value(bits_of(values_[value_]));
    }
    bool was_arbitrary() const { return values_[arbitrary_].bits != 0; }

private:
    struct Instruction {
        Op op;
        size_t result;
        std::vector<size_t> operands;
    };

    size_t place(Term term) {
        values_.push_back(term.is(Op::Const) ? term.value() : Scalar{term.elem(), 0});
        return places_[term] = values_.size() - 1;
    }

    size_t compile(Term root) {
        for (const Term term :
             post_order(root, [&](Term each) { return !places_.contains(each); })) {
            Instruction instruction{term.op(), place(term), {}};
            for (const Term each : term.operands())
                instruction.operands.push_back(places_.at(each));
            if (!term.is(Op::Const)) instructions_.push_back(std::move(instruction));
        }
        return places_.at(root);
    }

    TermMap<size_t> places_;
    std::vector<Scalar> values_;
    std::vector<Instruction> instructions_;
    std::vector<Scalar> arguments_;
    size_t value_ = 0;
    size_t poison_ = 0;
    size_t undefined_ = 0;
    size_t arbitrary_ = 0;
};

std::string text_of(Folded folded, Elem type) {
    if (folded.kind == Folded::Kind::Value) return to_string(scalar_of(type, folded.bits));
    return folded.kind == Folded::Kind::Poison ? "poison" : "undefined";
}

// One operator at one typing, with one set of flags.
class Trial {
public:
    Trial(const Dialect& dialect, const Declaration& op, const Meaning& meaning, FlagSet flags,
          const Folder& folder, const DialectTestOptions& options)
        : meaning_(meaning),
          folder_(folder),
          options_(options),
          spelling_(dialect.spelling(op, flags)),
          program_(meaning, flags),
          operation_{op.name, {}, dialect.types.at(meaning.result), {}} {
        for (size_t i = 0; i < dialect.flags.size(); i++) {
            if ((flags >> i & 1) != 0) operation_.flags.emplace_back(dialect.flags[i]);
        }
        for (const Term each : meaning.parameters) {
            operation_.operands.push_back({dialect.types.at(each.elem())});
            edges_.push_back(edge_values(each.elem()));
            input_bits_ += bit_width(each.elem());
        }
    }

    uint64_t compared = 0;
    std::string disagreement;

    void run() {
        const bool enumerates =
            input_bits_ < 64 && uint64_t{1} << input_bits_ <= options_.most_enumerated;
        for (uint64_t input = 0; enumerates && input >> input_bits_ == 0; input++) try_input(input);
        if (!enumerates) try_samples();
        for (Operation::Operand& each : operation_.operands) {
            each.is_poison = options_.has_poison_operands;
            if (each.is_poison) try_edges();
            each.is_poison = false;
        }
    }

private:
    Elem type_of(size_t operand) const { return meaning_.parameters[operand].elem(); }
    void set(size_t operand, uint64_t bits) {
        operation_.operands[operand].bits = bits_of(scalar_of(type_of(operand), bits));
    }

    void try_input(uint64_t input) {
        for (size_t i = 0; i < edges_.size(); input >>= bit_width(type_of(i++))) set(i, input);
        compare();
    }

    void try_edges() {
        for (size_t number = 0; number < most_edge_cases; number++) {
            size_t rest = number;
            for (size_t i = 0; i < edges_.size(); rest /= edges_[i++].size())
                set(i, bits_of(edges_[i][rest % edges_[i].size()]));
            if (rest > 0) return;
            compare();
        }
    }

    // Of every magnitude and either sign, so that sums and products fall on both sides of overflow.
    void try_samples() {
        try_edges();
        std::mt19937_64 random(1);
        for (int number = 0; number < options_.random_cases; number++) {
            for (size_t i = 0; i < edges_.size(); i++) {
                uint64_t bits = random();
                if (!floats.has(type_of(i))) bits >>= 63 - random() % bit_width(type_of(i));
                if (random() % 4 == 0) bits = bits_of(edges_[i][random() % edges_[i].size()]);
                set(i, random() % 3 == 0 ? ~bits : bits);
            }
            compare();
        }
    }

    bool agrees(Folded declared, Folded actual) const {
        if (declared.kind != actual.kind)
            return options_.allows_refinement && actual.kind < declared.kind;
        return declared.kind != Folded::Kind::Value || program_.was_arbitrary() ||
               scalar_of(meaning_.result, declared.bits) == scalar_of(meaning_.result, actual.bits);
    }

    void compare() {
        if (!disagreement.empty()) return;
        const Folded declared = program_.run(operation_);
        const Folded actual = folder_(operation_);
        if (declared.kind == Folded::Kind::Declined || actual.kind == Folded::Kind::Declined)
            return;
        compared++;
        if (agrees(declared, actual)) return;
        std::vector<std::string> operands;
        operands.reserve(edges_.size());
        for (size_t i = 0; i < edges_.size(); i++) {
            const Operation::Operand& each = operation_.operands[i];
            operands.push_back(fmt::format(
                "{}:{}",
                text_of(each.is_poison ? Folded::poison() : Folded::value(each.bits), type_of(i)),
                each.type));
        }
        disagreement =
            fmt::format("{}({}):{} is declared to be {}, but the folder says {}", spelling_,
                        fmt::join(operands, ", "), operation_.type,
                        text_of(declared, meaning_.result), text_of(actual, meaning_.result));
    }

    const Meaning& meaning_;
    const Folder& folder_;
    const DialectTestOptions& options_;
    std::string spelling_;
    Program program_;
    Operation operation_;
    std::vector<std::vector<Scalar>> edges_;  // By operand.
    int input_bits_ = 0;
};

// Every subset, or if those are too many, each flag alone.
std::vector<FlagSet> flag_sets(FlagSet all) {
    std::vector<FlagSet> sets{0};
    for (FlagSet rest = all; rest != 0; rest &= rest - 1) {
        const size_t count = std::popcount(all) > most_flags_combined ? 1 : sets.size();
        for (size_t i = 0; i < count; i++) sets.push_back(sets[i] | (rest & -rest));
    }
    return sets;
}

}  // namespace

DialectTestReport test_dialect(std::string_view name, const std::vector<std::string>& files,
                               const Folder& folder, const DialectTestOptions& options) {
    std::vector<SourcePtr> sources = read_rule_files(files);
    if (files.empty() && built_in_dialect(name)) sources.push_back(built_in_dialect(name));
    Context context;
    const DialectBook book = read_with_dialects(context, sources);
    const auto found = std::ranges::find(book.dialects, name, &Dialect::name);
    if (found == book.dialects.end())
        throw Error(fmt::format("these files have no dialect '{}'", name));
    DialectTestReport report;
    for (const Declaration& op : (*found)->declarations) {
        if (op.kind != Declaration::Kind::Operator) continue;
        const uint64_t before = report.compared;
        for (const Meaning& meaning : op.typings) {
            for (const FlagSet flags : flag_sets(op.flags)) {
                Trial trial(**found, op, meaning, flags, folder, options);
                trial.run();
                report.compared += trial.compared;
                if (!trial.disagreement.empty()) report.disagreements.push_back(trial.disagreement);
            }
        }
        if (report.compared == before) report.untested.push_back(op.name);
    }
    return report;
}

}  // namespace pleat
