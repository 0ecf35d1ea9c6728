// Works on the queue "emails" until SIGTERM. Jobs are short, so it renews no lease.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	_ "github.com/lib/pq"
)

func sendEmail(payload []byte) error {
	var email struct{ To string }
	if err := json.Unmarshal(payload, &email); err != nil {
		return err
	}
	if !strings.Contains(email.To, "@") {
		return fmt.Errorf("not an address: %s", email.To)
	}
	fmt.Println("sent to", email.To)
	return nil
}

// workOnce takes no context: a claim that is cancelled as it commits leaves its job to lapse.
func workOnce(db *sql.DB, worker string) error {
	const claim = "SELECT lease, payload FROM capstan.queue_claim('emails', $1, wait => '1 second')"
	var lease string
	var payload []byte
	err := db.QueryRow(claim, worker).Scan(&lease, &payload)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	if failure := sendEmail(payload); failure != nil {
		_, err = db.Exec("SELECT capstan.queue_retry($1, $2)", lease, failure.Error())
	} else {
		_, err = db.Exec("SELECT capstan.queue_ack($1)", lease)
	}
	return err
}

func main() {
	running, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	db, err := sql.Open("postgres", "") // PGHOST and its kin
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	worker := fmt.Sprint("go-", os.Getpid())
	for running.Err() == nil {
		if err := workOnce(db, worker); err != nil {
			log.Print(err)
			time.Sleep(time.Second)
		}
	}
}
