// Decides which accesses of this loop nest need a bounds check, given that `a` has n elements:
//
//     for i in 0..n / 4 { for j in 0..4 { ... a[...] ... } }
#include <pleat/reasoner.h>

#include <iostream>

int main() {
    pleat::Reasoner reasoner;
    const pleat::Expr n = reasoner.variable("n");
    const pleat::Expr i = reasoner.variable("i");
    const pleat::Expr j = reasoner.variable("j");
    reasoner.assume(0 <= i && i < n / 4 && 0 <= j && j < 4);

    for (const pleat::Expr position : {i * 4 + j, n - 1 - i, i * j, i * 4 + j + 1}) {
        const pleat::Expr is_inside = 0 <= position && position < n;
        const auto [truth, counterexample] = reasoner.prove(is_inside);
        std::cout << "a[" << position.str() << "]: ";
        if (truth == pleat::Reasoner::Truth::Yes) {
            std::cout << "no check\n";
            continue;
        }
        std::cout << "check " << reasoner.simplify(is_inside).str();
        for (const auto& [name, value] : counterexample)
            std::cout << ", " << name << " = " << value;
        std::cout << "\n";
    }
}
