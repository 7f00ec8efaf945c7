#include "rulegen/prove/reals.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "core/logic/z3_solvers.h"

namespace pleat {
namespace {

constexpr unsigned effort = 20'000'000;
constexpr int highest_power = 8;
constexpr int shown_digits = 6;

// Knows arithmetic, order and logic. Any other term is an unknown of its own.
class RealProblem {
public:
    explicit RealProblem(const Query& query) : solver_(limited(z3::solver(z3_, "QF_NRA"), effort)) {
        solver_.add(encode(query.hypothesis));
        left_ = encode(query.left);
        right_ = encode(query.right);
        solver_.add(left_ != right_);
    }

    std::string script() { return solver_.to_smt2(); }

    RealAnswer decide() {
        const z3::check_result result = solver_.check();
        if (result == z3::unsat) return {Verdict::Yes, ""};
        if (result == z3::unknown) return {Verdict::Unknown, "Z3 reached its limit"};
        if (is_abstract_)
            return {Verdict::Unknown, "it rests on more than the arithmetic of real numbers"};
        const z3::model model = solver_.get_model();
        const auto shown = [&](const z3::expr& each) {
            const z3::expr value = model.eval(each, true);
            return value.is_numeral() || value.is_algebraic()
                       ? value.get_decimal_string(shown_digits)
                       : value.to_string();
        };
        std::set<std::string> values;
        for (const auto& [term, each] : encoded_) {
            if (term.is(Op::Var)) values.insert(fmt::format("{} = {}", term.name(), shown(each)));
        }
        return {Verdict::No,
                fmt::format("over the reals, with {}, the pattern is {} but the replacement is {}",
                            fmt::join(values, ", "), shown(left_), shown(right_))};
    }

private:
    z3::expr encode(Term term) {
        if (const auto found = encoded_.find(term); found != encoded_.end()) return found->second;
        const std::optional<z3::expr> known = is_modelled(term) ? meaning(term) : std::nullopt;
        return encoded_.emplace(term, known ? *known : unknown(term)).first->second;
    }

    static bool is_modelled(Term term) {
        const auto is_real_or_bool = [](Term each) {
            return !each.type().is_array() &&
                   (floats.has(each.elem()) || each.elem() == Elem::Bool);
        };
        return is_real_or_bool(term) && std::ranges::all_of(term.operands(), is_real_or_bool);
    }

    z3::expr unknown(Term term) {
        is_abstract_ |= !term.is(Op::Var) || !is_modelled(term);
        const std::string name =
            fmt::format("{}'{}", term.is(Op::Var) ? term.name() : "", unknowns_++);
        return term.elem() == Elem::Bool ? z3_.bool_const(name.c_str())
                                         : z3_.real_const(name.c_str());
    }

    std::optional<z3::expr> constant(Scalar value) {
        if (value.elem == Elem::Bool) return z3_.bool_val(value.bits != 0);
        if (!std::isfinite(value.real())) return std::nullopt;
        return z3::expr(z3_, Z3_mk_fpa_to_real(z3_, z3_.fpa_val(value.real()))).simplify();
    }

    std::optional<z3::expr> power(const z3::expr& base, Term exponent) {
        z3::expr product = base;
        for (int times = 1; times <= highest_power; times++, product = product * base) {
            if (exponent.is(Op::Const) && exponent.value().real() == times) return product;
        }
        return std::nullopt;
    }

    std::optional<z3::expr> meaning(Term term) {
        if (term.is(Op::Const)) return constant(term.value());
        if (term.arity() == 0) return std::nullopt;
        z3::expr_vector all(z3_);
        for (const Term each : term.operands()) all.push_back(encode(each));
        const z3::expr a = all[0];
        const z3::expr b = all.back();
        switch (term.op()) {
        case Op::Add: return a + b;
        case Op::Sub: return a - b;
        case Op::Mul: return a * b;
        case Op::Div: return a / b;  // By zero it is some number, of which nothing is known.
        case Op::Fma: return a * all[1] + b;
        case Op::Neg: return -a;
        case Op::Abs: return z3::ite(a < 0, -a, a);
        case Op::Min: return z3::ite(a < b, a, b);
        case Op::Max: return z3::ite(a < b, b, a);
        case Op::Pow: return power(a, term.right());
        case Op::Eq: return a == b;
        case Op::Ne: return a != b;
        case Op::Lt: return a < b;
        case Op::Le: return a <= b;
        case Op::And: return z3::mk_and(all);
        case Op::Or: return z3::mk_or(all);
        case Op::Not: return !a;
        case Op::Select: return z3::ite(a, all[1], b);
        case Op::Cast:
            return a.is_real() && floats.has(term.elem()) ? std::optional(a) : std::nullopt;
        default: return std::nullopt;
        }
    }

    z3::context z3_;
    z3::solver solver_;
    TermMap<z3::expr> encoded_;
    z3::expr left_{z3_};
    z3::expr right_{z3_};
    int unknowns_ = 0;
    bool is_abstract_ = false;
};

}  // namespace

RealAnswer decide_over_reals(const Query& query) {
    return RealProblem(query).decide();
}

std::string smt_lib_over_reals(const Query& query) {
    return RealProblem(query).script();
}

}  // namespace pleat
