package view

var ParseFullName = parseFullName
