#include <fmt/format.h>

#include "core/syntax/print.h"
#include "core/term/canonical.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

// A shared subterm up to this size is easier to read written out again.
constexpr int largest_repeated = 7;
// Deeper terms are cut by lets, which keeps both this printer and the parser off the stack.
constexpr int deepest_inline = 200;

constexpr int tightest = info(Op::Neg).precedence;

class ExpressionPrinter {
public:
    explicit ExpressionPrinter(Annotate annotate) : annotate_(annotate) {}

    std::string print(Term root) {
        for (const Term term : worth_naming(root)) {
            const std::string name = unused_name();
            out_ += "let " + name + " = ";
            write(term, 0);
            out_ += " in ";
            names_[term] = name;
        }
        write(root, 0);
        return std::move(out_);
    }

private:
    std::vector<Term> worth_naming(Term root) {
        std::vector<Term> named;
        if (root.size() <= 2 * largest_repeated) return named;
        const std::vector<Term> order =
            post_order(root, [](Term each) { return !is_array_op(each.op()); });
        for (const Term variable : find_all(root, Op::Var)) taken_.emplace(variable.name());
        TermMap<int> uses;
        TermMap<int> depths;
        for (const Term term : order) {
            for (const Term operand : term.operands()) uses[operand]++;
        }
        for (const Term term : order) {
            int depth = 0;
            for (const Term operand : term.operands()) depth = std::max(depth, depths[operand] + 1);
            const bool repeats = uses[term] > 1 && term.size() > largest_repeated;
            if (repeats || depth >= deepest_inline) {
                named.push_back(term);
                depth = 0;
            }
            depths[term] = depth;
        }
        std::erase(named, root);
        return named;
    }

    std::string unused_name() {
        std::string name;
        do {
            name = "t" + std::to_string(next_name_++);
        } while (taken_.contains(name));
        return name;
    }

    // `typed` says that the text around a literal already gives it its type.
    void write(Term term, int precedence, bool typed = false) {
        if (const auto found = names_.find(term); found != names_.end()) {
            out_ += found->second;
            return;
        }
        // A rule may leave an array operation inside arithmetic.
        if (is_array_op(term.op())) {
            out_ += array_text(term);
            return;
        }
        const OpInfo& row = info(term.op());
        const bool is_sign = row.notation == Notation::Infix || row.notation == Notation::Prefix;
        const bool bracketed = is_sign && row.precedence < precedence;
        if (bracketed) out_ += '(';
        if (term.is(Op::Add) && integers.has(term.elem())) {
            write_sum(term);
        } else if (is_negated(term)) {
            out_ += '-';
            write(term.left(), tightest + 1);
        } else if (row.notation == Notation::Infix) {
            write_infix(term);
        } else if (row.notation == Notation::Prefix) {
            out_ += row.spelling;
            if (term.operand().is(Op::Const)) out_ += '(';
            write(term.operand(), tightest);
            if (term.operand().is(Op::Const)) out_ += ')';
        } else if (row.notation == Notation::Call) {
            write_call(term);
        } else {
            write_special(term, typed);
        }
        if (bracketed) out_ += ')';
    }

    static bool is_negated(Term term) {
        return is_scaled(term) && summand_of(term).coefficient == -1 && !term.left().is(Op::Const);
    }

    // Whether another of the operands, which share a type, shows that type.
    static bool typed_by_others(Terms operands, size_t position) {
        return position > 0 || (operands.size() > 1 && !operands[1].is(Op::Const));
    }

    void write_infix(Term term) {
        const OpInfo& row = info(term.op());
        const bool chains = row.typing != Typing::Compare;
        for (size_t i = 0; i < term.arity(); i++) {
            if (i > 0) out_ += fmt::format(" {} ", row.spelling);
            write(term[i], row.precedence + (i == 0 && chains ? 0 : 1),
                  typed_by_others(term.operands(), i));
        }
    }

    bool is_subtracted(Term operand) const {
        const auto [atom, coefficient] = summand_of(operand);
        const Elem elem = operand.elem();
        if (names_.contains(operand) || (atom && atom.is(Op::Const))) return false;
        return coefficient < 0 && -Wide{coefficient} < (Wide{1} << (bit_width(elem) - 1));
    }

    // Opens with a summand that is added, if there is one: `y - x`, `5 - x`.
    void write_sum(Term sum) {
        const Terms operands = sum.operands();
        size_t lead = 0;
        while (lead < operands.size() && is_subtracted(operands[lead])) lead++;
        if (lead == operands.size()) lead = 0;
        const int precedence = info(Op::Add).precedence;
        write(operands[lead], precedence, !operands[lead == 0 ? 1 : 0].is(Op::Const));
        for (size_t i = 0; i < operands.size(); i++) {
            if (i == lead) continue;
            if (!is_subtracted(operands[i])) {
                out_ += " + ";
                write(operands[i], precedence + 1, true);
                continue;
            }
            const auto [atom, coefficient] = summand_of(operands[i]);
            out_ += " - ";
            if (atom) write(atom, precedence + 1);
            if (atom && coefficient == -1) continue;
            out_ += (atom ? " * " : "") + std::to_string(-coefficient);
        }
    }

    void write_call(Term term) {
        const Terms operands = term.operands();
        if (info(term.op()).has(trait::Associates) && operands.size() > 2) {
            return write_halves(term.op(), operands);
        }
        out_ += fmt::format("{}(", info(term.op()).spelling);
        for (size_t i = 0; i < operands.size(); i++) {
            if (i > 0) out_ += ", ";
            const size_t first = term.is(Op::Select) ? 1 : 0;
            const bool shares_type = info(term.op()).typing == Typing::Same ||
                                     (term.is(Op::Select) && i > 0) ||
                                     (term.is(Op::Ramp) && i == 1);
            write(operands[i], 0,
                  (term.is(Op::Load) && i == 2) ||
                      (shares_type && typed_by_others(operands.subspan(first), i - first)));
        }
        out_ += ')';
    }

    // Halving keeps the brackets of a long `min` shallow.
    void write_halves(Op op, Terms operands) {
        if (operands.size() == 1) return write(operands[0], 0, true);
        const size_t half = (operands.size() + 1) / 2;
        out_ += fmt::format("{}(", info(op).spelling);
        write_halves(op, operands.first(half));
        out_ += ", ";
        write_halves(op, operands.subspan(half));
        out_ += ')';
    }

    void write_list(Terms items) {
        for (size_t i = 0; i < items.size(); i++) {
            if (i > 0) out_ += ", ";
            write(items[i], 0);
        }
    }

    void write_special(Term term, bool typed) {
        switch (term.op()) {
        case Op::Const: return write_constant(term, typed);
        case Op::Var: return write_variable(term);
        case Op::Label: out_ += term.name(); return;
        case Op::Undef: out_ += "undef"; return;
        case Op::Read:
            out_ += fmt::format("{}[", array_of(term).name());
            write_list(Read::of(term).coordinates);
            out_ += ']';
            return;
        case Op::Part:
            write(TuplePart::of(term).tuple, tightest + 1);
            out_ += fmt::format(".{}", term.payload());
            return;
        case Op::Cast: out_ += name_of(term.elem()); break;
        case Op::Declared: out_ += written_name(term); break;
        default: break;
        }
        // A bare literal would take the type of the cast, not its own.
        const bool hides_literal = term.is(Op::Cast) && term.operand().is(Op::Const);
        out_ += hides_literal ? "((" : "(";
        write_list(term.operands());
        out_ += hides_literal ? "))" : ")";
        if (term.is(Op::Declared)) out_ += written_suffix(term);
    }

    void write_constant(Term term, bool typed) {
        const Type type = term.type();
        const std::string text = to_string(term.value());
        const bool is_default = type == Elem::Index || type == Elem::F32 || type == Elem::Bool;
        out_ += typed || is_default ? text : fmt::format("{}({})", name_of(type), text);
    }

    void write_variable(Term variable) {
        out_ += variable.name();
        if (annotate_ == Annotate::Variables && variable.type() != Elem::Index &&
            annotated_.insert(variable).second) {
            out_ += ":" + name_of(variable.type());
        }
    }

    Annotate annotate_;
    std::string out_;
    TermMap<std::string> names_;
    TermSet annotated_;
    std::unordered_set<std::string> taken_;
    int next_name_ = 0;
};

}  // namespace

std::string expression_text(Term expression, Annotate annotate) {
    return ExpressionPrinter(annotate).print(expression);
}

}  // namespace pleat
