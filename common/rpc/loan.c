#include "common/rpc/loan.h"

#include "common/base/memory.h"

sc_status sc_loan_open(sc_loan **list, sc_mail **mail) {
    sc_loan *loan = NULL;
    SC_TRY(SC_NEW(loan, 1));
    *loan = (sc_loan){1, *mail, *list};
    *list = loan;
    *mail = NULL;
    return SC_OK;
}

void sc_loan_let_go(void *held) {
    sc_loan *loan = held;
    if (atomic_fetch_sub(&loan->holders, 1) > 1)
        return;
    sc_arena_free(&loan->mail->arena);
    sc_free(&loan->mail);
    sc_free(&loan);
}

void sc_loans_collect(sc_loan **list) {
    while (*list) {
        sc_loan *loan = *list;
        if (atomic_load(&loan->holders) > 1) {
            list = &loan->next;
            continue;
        }
        *list = loan->next;
        sc_mail_release(&loan->mail);
        sc_free(&loan);
    }
}

void sc_loans_abandon(sc_loan **list) {
    while (*list) {
        sc_loan *loan = *list;
        *list = loan->next;
        sc_loan_let_go(loan);
    }
}
