// Enqueues one job for each address on the command line, and prints their ids.
package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"os"

	_ "github.com/lib/pq"
)

func enqueue(db *sql.DB, addresses []string) error {
	// The jobs commit with whatever else this transaction writes, or not at all.
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	for _, address := range addresses {
		payload, err := json.Marshal(map[string]string{"to": address})
		if err != nil {
			return err
		}
		var id int64
		if err := tx.QueryRow("SELECT capstan.queue_enqueue('emails', $1)", payload).Scan(&id); err != nil {
			return err
		}
		fmt.Println(id)
	}
	return tx.Commit()
}

func main() {
	db, err := sql.Open("postgres", "") // PGHOST and its kin
	if err == nil {
		err = enqueue(db, os.Args[1:])
	}
	if err != nil {
		log.Fatal(err)
	}
}
