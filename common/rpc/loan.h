// A mail whose memory the network is sending from. Whoever is last to let go of it frees it.
#pragma once

#include <stdatomic.h>

#include "common/rpc/mail.h"

typedef struct sc_loan {
    atomic_size_t holders;
    sc_mail *mail;
    struct sc_loan *next;
} sc_loan;

// Takes the mail and adds it to the lender's list, as its one holder.
SC_MUST_USE sc_status sc_loan_open(sc_loan **list, sc_mail **mail);

static inline void sc_loan_hold(sc_loan *loan) {
    atomic_fetch_add(&loan->holders, 1);
}

// Any thread may call it.
void sc_loan_let_go(void *loan);

// For the lender: puts the mails that nobody else holds back in their bag, to be written on again.
void sc_loans_collect(sc_loan **list);

// For the lender: gives up on the others.
void sc_loans_abandon(sc_loan **list);
